select * from raw.reading_states
