-- Nothing uses this column. The gate approves it.
alter table RETAIL.RAW.CUSTOMERS rename column FAX_NUMBER to FAX;
