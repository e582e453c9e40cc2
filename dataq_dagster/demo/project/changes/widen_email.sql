-- A restricted column, but every step that it flows through is verified. The gate approves it.
alter table RETAIL.RAW.CUSTOMERS alter column EMAIL set data type varchar(320);
