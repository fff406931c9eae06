-- What files leave open. `paths` is a JSON list, and `answers` one of names, and `effects` says what each would do.
create table if not exists control.questions (
    question_id bigint,
    kind varchar,
    source varchar,  -- NULL where it is about the whole home
    subject varchar,
    paths varchar,
    text varchar,
    answers varchar,
    effects varchar,
    status varchar,
    run_id bigint,  -- that first asked it
    sources varchar  -- of its files
);

-- The doubts behind the open ones, each as JSON.
create table if not exists control.doubts (reading_id bigint, doubt varchar);

-- A hash of the settings and the withdrawals, as the waiting files were last judged under them.
create table if not exists control.judged_under (digest varchar);
