-- No table shows this column's values, but a filter on it decides a published count. The gate holds it.
alter table RETAIL.CORE.DIM_CUSTOMER drop column MARKETING_CONSENT;
