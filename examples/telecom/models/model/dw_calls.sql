select '{{cycle}}' as day, c.call_id, c.subscriber_id, coalesce(r.name, 'unknown') as region, c.kind, c.seconds,
  cast(round(c.charge * 100) as bigint) as charge_fen
from if_calls c
left join if_regions r on r.region = c.region and r.etl_cycle = c.etl_cycle
where c.etl_cycle = '{{cycle}}'
