/** The fields and fixed values of events, sessions and tool calls, but for plain words. */
const OWN_NAMES = `
  api_error bad_request bad_response cache_read_tokens cache_write_tokens changed_files config_error
  context_window cost_by_model cost_usd delay_ms duration_ms end_line exit_code file_path follow_up
  head_limit http_status idle_timeout_ms input_tokens inputSchema internal_error is_error max_cost
  max_denials max_total_tokens max_turns media_type new_string no_changes no_report old_string
  out_of_policy_changes output_closed output_mode output_schema output_tokens parent_id rate_limit
  redacted_thinking replace_all replay_diverged repo_prefix reported_failure request_id run_start
  schema_version side_answer stop_reason stop_rule stopReason text_delta tokens_after tokens_before
  tool_call tool_result tool_timeout_ms tool_use_id turn_start user_message
  cache_refresh changed_tests fixed_tests lost_tests patch_sha256 policy_sha256 run_in_background
  subagent_type tests_changed
`
  .trim()
  .split(/\s+/);

/** Such a value, as in `SORT_KEY=duration_ms`, is public. Masking it would break what we write. */
export function isInOwnName(value: string): boolean {
  return OWN_NAMES.some((name) => name.includes(value));
}
