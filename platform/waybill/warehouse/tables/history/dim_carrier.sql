select * from published.dim_carrier
