open Check

let groups text =
  List.init 4 (fun n ->
      match Str.matched_group n text with
      | found -> found ^ "@" ^ string_of_int (Str.group_beginning n)
      | exception Not_found -> "unset"
      | exception Invalid_argument message -> message)

let search compile (source, text) =
  ignore (Str.search_forward (compile source) text 0);
  groups text

let matching () =
  each
    [ ({|\([a-z]+\)=\([0-9]*\)|}, "  key=42;"); ({|\(a\|ab\)\(c\|bcd\)\(x\)?|}, "abcd");
      ({|\(.+\) \1|}, "say it it"); ({|\bcat\b|}, "concat cat"); ("^b.*$", "a\nbc\nd");
      ({|\(a*\)*b|}, "aab"); ({|\(a?\)+b|}, "aab"); ("[]a-]+[^]]", "x]-a]y"); ("*a\\", "b*a\\");
      ("ab\000cd", "ab ab\000cd"); ("x?y*z", "xyyz"); ({|a\||}, "b"); ("", ""); ("q", "abc");
      ("[a", ""); ({|\(a|}, ""); ({|a\)|}, "");
      (String.concat "" (List.init 65 (fun _ -> "^*")), "") ]
    (search Str.regexp);
  each [ ("hello [a-c]+!", "HeLLo aBC!"); ("[^a]", "Aab"); ("\233", "\201") ]
    (search Str.regexp_case_fold);
  show (search Str.regexp_string ("a.*", "ab a.*"));
  show (search Str.regexp_string_case_fold ("A[", "a["));
  show (Str.quote "$^\\.*+?[]()|a");
  let word = Str.regexp {|\(ab\)+c|} in
  each [ -1; 0; 1; 2; 6; 7 ] (fun at ->
      let whole = Str.string_match word "ababca" at in
      (whole, Str.string_partial_match word "ababca" at));
  each [ 6; 1; 9 ] (fun at ->
      let start = Str.search_backward word "ababca" at in
      (start, Str.match_beginning (), Str.match_end (), Str.group_end 1));
  show (Str.string_match word "x" 0);
  attempt Str.match_end

let replacing () =
  let pair = Str.regexp {|\([a-z]\)\([0-9]\)?|} in
  each [ {|<\1\0>|}; {|\\\q|}; {|\2|}; "\\" ] (fun template ->
      show (Str.replace_first pair template "-a1 b");
      Str.global_replace pair template "-a1 b");
  show (Str.global_replace (Str.regexp "b*") "-" "abbc");
  let nested text = Str.global_replace (Str.regexp "[0-9]") "#" (Str.matched_string text) in
  show (Str.global_substitute pair nested "a1 b c3", Str.substitute_first pair nested "a1 b2");
  show (Str.substitute_first pair (Str.matched_group 2) "a b");
  if Str.string_match pair "z9" 0 then show (Str.replace_matched {|\2\1|} "z9")

let splitting () =
  each [ Str.regexp ","; Str.regexp " *" ] (fun re ->
      each [ ""; ","; ",a,,b c," ] (fun text ->
          show Str.(split re text, split_delim re text, full_split re text);
          show Str.(bounded_split re text 2, bounded_split_delim re text 2);
          Str.bounded_full_split re text 2))

let run () =
  matching ();
  replacing ();
  splitting ();
  each [ 0; 2; 5 ] (fun n ->
      Str.(string_before "abc" n, string_after "abc" n, first_chars "abc" n, last_chars "abc" n))
