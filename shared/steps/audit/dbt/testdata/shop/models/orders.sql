select 1 as id, 'paid' as status, 10 as amount
union all select {{ var('second_id', 2) }}, '{{ var("second_status", "paid") }}', {{ var('second_amount', 20) }}
