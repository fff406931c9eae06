select * from published.versions
