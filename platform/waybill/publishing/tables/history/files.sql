select * from published.files
