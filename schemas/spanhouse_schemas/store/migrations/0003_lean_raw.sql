-- Rows from before keep their definitions in `facts`.
ALTER TABLE raw ADD COLUMN IF NOT EXISTS tool_definitions LowCardinality(String) CODEC(ZSTD(1));

ALTER TABLE raw MODIFY SETTING min_parts_to_merge_at_once = 32, merge_selector_base = 40,
    max_bytes_to_merge_at_max_space_in_pool = 512000000;
