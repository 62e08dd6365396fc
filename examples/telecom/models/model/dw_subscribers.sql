select '{{cycle}}' as day, s.subscriber_id, coalesce(r.name, 'unknown') as region, s.plan, s.status
from if_subscribers s
left join if_regions r on r.region = s.region and r.etl_cycle = s.etl_cycle
where s.etl_cycle = '{{cycle}}'
