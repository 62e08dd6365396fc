-- SQLite has no GROUP BY CUBE, so each subtotal is its own query.
with today as (select * from mart_revenue where day = '{{cycle}}')
select day, region, plan, calls, charge_fen from today
union all select day, region, 'all', sum(calls), sum(charge_fen) from today group by day, region
union all select day, 'all', plan, sum(calls), sum(charge_fen) from today group by day, plan
union all select day, 'all', 'all', sum(calls), sum(charge_fen) from today group by day
