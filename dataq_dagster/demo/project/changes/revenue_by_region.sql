-- Harmless: a new view of data that is not restricted. The gate approves it.
create view RETAIL.MARTS.REVENUE_BY_REGION as
select REGION, sum(REVENUE_EUR) as REVENUE_EUR
from RETAIL.MARTS.DAILY_REVENUE
group by REGION;
