select status, sum(amount) * {{ var('rate', 1) }} as total from {{ ref('orders') }} group by status
