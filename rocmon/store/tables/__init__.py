"""One module for each table, with its definition and all of its SQL. Only the migrations create tables."""
