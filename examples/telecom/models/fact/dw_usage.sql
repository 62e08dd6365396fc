-- A call from an unknown subscriber, if an auditor lets it in, still counts.
select c.day, c.subscriber_id, c.region, coalesce(s.plan, 'unknown') as plan, c.kind,
  count(*) as calls, sum(c.seconds) as seconds, sum(c.charge_fen) as charge_fen
from dw_calls c
left join dw_subscribers s on s.subscriber_id = c.subscriber_id and s.day = c.day
where c.day = '{{cycle}}'
group by c.day, c.subscriber_id, c.region, s.plan, c.kind
