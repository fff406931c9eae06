-- Set-up, and never timed: the two further columns that dbt's merge keeps.
alter table analytics.fct_shipments rename to fct_merged;
alter table analytics.fct_merged add column is_void boolean;
alter table analytics.fct_merged add column ranked_at timestamp default $history_clock;
