select id from {{ ref('orders') }} where {{ var('refunded', 'amount < 0') }}
