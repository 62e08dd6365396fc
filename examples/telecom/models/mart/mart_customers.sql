select day, region, status, count(*) as subscribers
from dw_subscribers
where day = '{{cycle}}'
group by day, region, status
