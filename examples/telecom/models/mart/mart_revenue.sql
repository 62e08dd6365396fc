select day, region, plan, sum(calls) as calls, sum(charge_fen) as charge_fen
from dw_usage
where day = '{{cycle}}'
group by day, region, plan
