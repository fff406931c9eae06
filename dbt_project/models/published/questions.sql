select
    question_id,
    kind,
    sources as source,
    {{ json_texts('paths') }} as paths,
    text,
    {{ json_texts('answers') }} as answers,
    status
from {{ source('control', 'questions') }}
{{ stored_in_order(['question_id']) }}
