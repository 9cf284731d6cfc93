(* The Str module: compiles regular expressions for the backtracking matcher in libcamlstrnat.a. *)

(* Case folding is for Latin-1, not only ASCII. *)
let lowercase = function
  | ('A' .. 'Z' | '\192' .. '\214' | '\216' .. '\222') as c -> Char.chr (Char.code c + 32)
  | c -> c

(* Sets of bytes, as the bit vectors that the matcher reads. *)
module Chars = struct
  let empty = String.make 32 '\000'
  let all = String.make 32 '\255'
  let mem set code = Char.code set.[code lsr 3] land (1 lsl (code land 7)) <> 0

  let of_ranges ranges =
    let bits = Bytes.of_string empty in
    let add (low, high) =
      for code = Char.code low to Char.code high do
        let byte = code lsr 3 in
        Bytes.set_uint8 bits byte (Bytes.get_uint8 bits byte lor (1 lsl (code land 7)))
      done
    in
    List.iter add ranges;
    Bytes.unsafe_to_string bits

  let only c = of_ranges [ (c, c) ]
  let combine op a b = String.init 32 (fun i -> Char.chr (op (Char.code a.[i]) (Char.code b.[i])))
  let union a b = combine ( lor ) a b
  let complement set = combine ( lxor ) set all
  let disjoint a b = combine ( land ) a b = empty

  let both_cases set =
    let letters = ref [] in
    for code = Char.code 'A' to 222 do
      let big = Char.chr code in
      let small = lowercase big in
      if small <> big && (mem set code || mem set (Char.code small)) then
        letters := (big, big) :: (small, small) :: !letters
    done;
    union set (of_ranges !letters)

  (* Searches want a byte for each member, not a bit. *)
  let table set = String.init 256 (fun code -> if mem set code then '\001' else '\000')
end

(* Syntax *)

type repetition = Optional | Any | Several
type anchor = Line_start | Line_end | Word_edge

type item =
  | Byte of char
  | Class of { listed : string; negated : bool }
  | Anchor of anchor
  | Group of int * choice
  | Reference of int
  | Repeat of repetition * item

(* Sequences to try in order; never empty. *)
and choice = item list list

let parse source =
  let size = String.length source in
  let at = ref 0 and groups = ref 0 in
  let ahead distance c = !at + distance < size && source.[!at + distance] = c in
  let escaped c = ahead 0 '\\' && ahead 1 c in
  let skip count = at := !at + count in
  let eat c = ahead 0 c && (skip 1; true) in
  let eat_escaped c = escaped c && (skip 2; true) in
  let next () = skip 1; source.[!at - 1] in
  let rec ranges found =
    if !at >= size then failwith "[ class not closed by ]"
    else if found <> [] && eat ']' then Chars.of_ranges found
    else
      let low = next () in
      let spans = ahead 0 '-' && !at + 1 < size && not (ahead 1 ']') in
      ranges ((low, if spans then (skip 1; next ()) else low) :: found)
  in
  let rec repeated item =
    if eat '?' then repeated (Repeat (Optional, item))
    else if eat '*' then repeated (Repeat (Any, item))
    else if eat '+' then repeated (Repeat (Several, item))
    else item
  in
  let rec choice earlier items =
    if eat_escaped '|' then choice (List.rev items :: earlier) []
    else if !at >= size || escaped ')' then List.rev (List.rev items :: earlier)
    else choice earlier (repeated (atom ()) :: items)
  and atom () =
    match next () with
    | '^' -> Anchor Line_start
    | '$' -> Anchor Line_end
    | '.' -> Class { listed = Chars.only '\n'; negated = true }
    | '[' ->
        let negated = eat '^' in
        Class { listed = ranges []; negated }
    | '\\' when !at < size -> (
        match next () with
        | '(' -> group ()
        | 'b' -> Anchor Word_edge
        | '1' .. '9' as digit -> Reference (Char.code digit - Char.code '0')
        | c -> Byte c)
    | c -> Byte c
  and group () =
    incr groups;
    let number = !groups in
    let body = choice [] [] in
    if eat_escaped ')' then Group (number, body) else failwith "\\( group not closed by \\)"
  in
  let whole = choice [] [] in
  if !at < size then failwith "spurious \\) in regular expression" else whole

(* Analysis *)

let rec may_be_empty = function
  | Byte _ | Class _ -> false
  | Anchor _ | Reference _ | Repeat ((Optional | Any), _) -> true
  | Repeat (Several, item) -> may_be_empty item
  | Group (_, body) -> List.exists (List.for_all may_be_empty) body

(* A superset of the bytes at which a sequence can match. It decides which loops keep no backtrack
   points, and the groups of a partial match show that, so a tighter set would change results. *)
let rec openers items =
  let rec gather found = function
    | [] | Reference _ :: _ -> Chars.all
    | Anchor _ :: rest -> gather found rest
    | Repeat ((Optional | Any), item) :: rest -> gather (Chars.union found (openers [ item ])) rest
    | Repeat (Several, item) :: _ -> gather found [ item ]
    | Byte c :: _ -> Chars.union found (Chars.only c)
    | Class { listed; negated } :: _ ->
        Chars.union found (if negated then Chars.complement listed else listed)
    | Group (_, body) :: _ -> Chars.union found (choice_openers body)
  in
  gather Chars.empty items

and choice_openers body =
  List.fold_left (fun found items -> Chars.union found (openers items)) Chars.empty body

(* Code generation. The matcher depends on the order of these constructors and fields. *)

type opcode =
  | CHAR | CHARNORM | STRING | STRINGNORM | CHARCLASS | BOL | EOL | WORDBOUNDARY | BEGGROUP
  | ENDGROUP | REFGROUP | ACCEPT | SIMPLEOPT | SIMPLESTAR | SIMPLEPLUS | GOTO | PUSHBACK | SETMARK
  | CHECKPROGRESS

type regexp = {
  code : int array;
  constants : string array;
  case_table : string;
  group_count : int;
  mark_count : int;
  start_table : int; (* An index into [constants], or -1 if a match can start anywhere. *)
}

let mark_limit = 64
let lowercase_table = String.init 256 (fun code -> lowercase (Char.chr code))

(* A jump's operand counts from the next instruction, so code can be built in pieces that know only
   their own length. *)
type piece = Nothing | Instruction of int | Joined of int * piece * piece

let length = function Nothing -> 0 | Instruction _ -> 1 | Joined (total, _, _) -> total
let ( ++ ) a b = Joined (length a + length b, a, b)
let op (opcode : opcode) operand = Instruction ((operand lsl 8) lor (Obj.magic opcode : int))
let or_skip piece = op PUSHBACK (length piece) ++ piece
let back_over count = op GOTO (-count - 1)

let assemble piece =
  let code = Array.make (length piece) 0 in
  let rec place start = function
    | Nothing -> ()
    | Instruction word -> code.(start) <- word
    | Joined (_, a, b) ->
        place (start + length a) b;
        place start a
  in
  place 0 piece;
  code

let compile ~fold whole =
  let constants = ref [] and constant_count = ref 0 in
  let group_count = ref 1 and mark_count = ref 0 in
  let constant text =
    constants := text :: !constants;
    incr constant_count;
    !constant_count - 1
  in
  let group number =
    group_count := Int.max !group_count (number + 1);
    number
  in
  let new_mark () =
    if !mark_count = mark_limit then failwith "too many r* or r+ where r is nullable";
    incr mark_count;
    !mark_count - 1
  in
  let folded set = if fold then Chars.both_cases set else set in
  let members = function
    | Byte c -> folded (Chars.only c)
    | Class { listed; negated } ->
        if negated then Chars.complement (folded listed) else folded listed
    | _ -> assert false
  in
  let rec single = function
    | Byte c when fold -> op CHARNORM (Char.code (lowercase c))
    | Byte c -> op CHAR (Char.code c)
    | Class _ as item -> op CHARCLASS (constant (members item))
    | Anchor Line_start -> op BOL 0
    | Anchor Line_end -> op EOL 0
    | Anchor Word_edge -> op WORDBOUNDARY 0
    | Reference number -> op REFGROUP (group number)
    | Group (number, body) -> op BEGGROUP (group number) ++ choice body ++ op ENDGROUP number
    | Repeat (Optional, item) -> or_skip (single item)
    | Repeat (Any, item) ->
        let body =
          if may_be_empty item then
            let mark = new_mark () in
            op SETMARK mark ++ single item ++ op CHECKPROGRESS mark
          else single item
        in
        or_skip (body ++ back_over (length body + 1))
    | Repeat (Several, item) ->
        let check, set =
          if may_be_empty item then
            let mark = new_mark () in
            (op CHECKPROGRESS mark, op SETMARK mark)
          else (Nothing, Nothing)
        in
        let body = single item ++ check in
        body ++ or_skip (set ++ back_over (length body + 1 + length set))
  and sequence before = function
    | [] -> before
    | Byte a :: Byte b :: _ as items when a <> '\000' && b <> '\000' ->
        literal before (Buffer.create 16) items
    | Repeat (repetition, ((Byte _ | Class _) as item)) :: rest
      when Chars.disjoint (members item) (folded (openers rest)) ->
        let opcode =
          match repetition with Optional -> SIMPLEOPT | Any -> SIMPLESTAR | Several -> SIMPLEPLUS
        in
        sequence (before ++ op opcode (constant (members item))) rest
    | item :: rest -> sequence (before ++ single item) rest
  (* The matcher reads a literal as a C string, so a NUL ends it. *)
  and literal before text = function
    | Byte c :: rest when c <> '\000' ->
        Buffer.add_char text (if fold then lowercase c else c);
        literal before text rest
    | rest ->
        let opcode = if fold then STRINGNORM else STRING in
        sequence (before ++ op opcode (constant (Buffer.contents text))) rest
  and choice body =
    let prefer later items =
      or_skip (sequence Nothing items ++ op GOTO (length later)) ++ later
    in
    match List.rev body with
    | last :: earlier -> List.fold_left prefer (sequence Nothing last) earlier
    | [] -> assert false
  in
  let code = assemble (choice whole ++ op ACCEPT 0) in
  let starts = folded (choice_openers whole) in
  let start_table = if starts = Chars.all then -1 else constant (Chars.table starts) in
  {
    code;
    constants = Array.of_list (List.rev !constants);
    case_table = (if fold then lowercase_table else "");
    group_count = !group_count;
    mark_count = !mark_count;
    start_table;
  }

let verbatim text = [ List.init (String.length text) (fun i -> Byte text.[i]) ]
let regexp source = compile ~fold:false (parse source)
let regexp_case_fold source = compile ~fold:true (parse source)
let regexp_string text = compile ~fold:false (verbatim text)
let regexp_string_case_fold text = compile ~fold:true (verbatim text)

let quote text =
  let quoted = Buffer.create (2 * String.length text) in
  let add c =
    if String.contains "$^\\.*+?[]" c then Buffer.add_char quoted '\\';
    Buffer.add_char quoted c
  in
  String.iter add text;
  Buffer.contents quoted

(* Substrings *)

let between text start stop = String.sub text start (stop - start)
let string_before text stop = String.sub text 0 stop
let string_after text start = between text start (String.length text)
let first_chars = string_before
let last_chars text count = String.sub text (String.length text - count) count

(* Matching. A stub returns the start and end of each group, or no positions if it fails. *)

external match_at : regexp -> string -> int -> int array = "re_string_match"
external match_prefix_at : regexp -> string -> int -> int array = "re_partial_match"
external match_from : regexp -> string -> int -> int array = "re_search_forward"
external match_back_from : regexp -> string -> int -> int array = "re_search_backward"
external expand : string -> int array -> string -> string = "re_replacement_text"

let latest : int array ref = ref [||]

let record positions =
  latest := positions;
  Array.length positions > 0

let start_of positions = if record positions then positions.(0) else raise Not_found
let string_match re text start = record (match_at re text start)
let string_partial_match re text start = record (match_prefix_at re text start)
let search_forward re text start = start_of (match_from re text start)
let search_backward re text start = start_of (match_back_from re text start)

let position caller group side =
  if group < 0 || group >= Array.length !latest / 2 then invalid_arg caller;
  let found = !latest.((2 * group) + side) in
  if found < 0 then raise Not_found else found

let group_beginning group = position "Str.group_beginning" group 0
let group_end group = position "Str.group_end" group 1
let match_beginning () = group_beginning 0
let match_end () = group_end 0

let matched_group group text =
  between text (position "Str.matched_group" group 0) (position "Str.matched_group" group 1)

let matched_string text = matched_group 0 text

(* Replacing. A caller's function may match too, so positions are read before it runs. *)

let replace_matched template text = expand template !latest text

let substitute_first re replacement text =
  try
    let start = search_forward re text 0 in
    let stop = match_end () in
    let inserted = replacement text in
    String.concat "" [ string_before text start; inserted; string_after text stop ]
  with Not_found -> text

let found_from re text start = start <= String.length text && record (match_from re text start)

let global_substitute re replacement text =
  let result = Buffer.create (String.length text) in
  let rec scan copied from =
    if found_from re text from then begin
      let start = !latest.(0) and stop = !latest.(1) in
      Buffer.add_substring result text copied (start - copied);
      Buffer.add_string result (replacement text);
      scan stop (if stop = start then stop + 1 else stop)
    end
    else Buffer.add_substring result text copied (String.length text - copied)
  in
  scan 0 0;
  Buffer.contents result

let replace_first re template text = substitute_first re (replace_matched template) text
let global_replace re template text = global_substitute re (replace_matched template) text

(* Splitting *)

type split_result = Text of string | Delim of string

(* Cuts [text] at most [limit - 1] times from [start] on. [cut] receives the start of a field and
   the two ends of the delimiter after it, and [last] the final field. An empty delimiter where a
   field starts does not count, since it would be found forever. *)
let fields re text start limit ~keep_empty_last ~cut ~last =
  let size = String.length text in
  let delimited start =
    found_from re text start && (!latest.(1) > start || found_from re text (start + 1))
  in
  let rec scan found start limit =
    if start = size && not keep_empty_last then found
    else if limit <> 1 && delimited start then
      let stop = !latest.(1) in
      scan (cut found start !latest.(0) stop) stop (limit - 1)
    else last (string_after text start) :: found
  in
  List.rev (scan [] start limit)

let plain_fields re text start limit ~keep_empty_last =
  let cut found start stop _ = between text start stop :: found in
  fields re text start limit ~keep_empty_last ~cut ~last:Fun.id

let bounded_split re text limit =
  let start = if string_match re text 0 then match_end () else 0 in
  plain_fields re text start limit ~keep_empty_last:false

let bounded_split_delim re text limit = plain_fields re text 0 limit ~keep_empty_last:(text <> "")

let bounded_full_split re text limit =
  let cut found start middle stop =
    let found = if middle > start then Text (between text start middle) :: found else found in
    Delim (between text middle stop) :: found
  in
  fields re text 0 limit ~keep_empty_last:false ~cut ~last:(fun field -> Text field)

let split re text = bounded_split re text 0
let split_delim re text = bounded_split_delim re text 0
let full_split re text = bounded_full_split re text 0
