-- Copy a run's first episodes, which have no # in their ids, under new ids.
INSERT INTO stored.{table}
SELECT original.* REPLACE (episode || '#' || {copy} AS episode) FROM stored.{table} original WHERE episode NOT LIKE '%#%'
