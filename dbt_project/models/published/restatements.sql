select * from {{ ref('changes') }}
where cause != 'new'
