-- A hashed e-mail address still comes from a restricted column. The gate holds it until someone reviews it.
create table RETAIL.MARTS.AD_AUDIENCE as
select sha2(EMAIL) as EMAIL_HASH, COUNTRY
from RETAIL.CORE.DIM_CUSTOMER;
