(* Compiles regular expressions to automata by derivatives, and runs them over random text.
   States are found by polymorphic comparison and hashing of the expressions. *)

type regex =
  | Nothing
  | Empty
  | Letter of char
  | Concat of regex * regex
  | Union of regex list
  | Star of regex
  | Not of regex

(* These keep expressions in a normal form, so that each has finitely many derivatives. *)
let rec concat a b =
  match (a, b) with
  | Nothing, _ | _, Nothing -> Nothing
  | Empty, r | r, Empty -> r
  | Concat (x, y), z -> Concat (x, concat y z)
  | _ -> Concat (a, b)

let union options =
  let flatten = function Union rs -> rs | Nothing -> [] | r -> [ r ] in
  match List.sort_uniq compare (List.concat_map flatten options) with
  | [] -> Nothing
  | [ r ] -> r
  | rs -> Union rs

let negate = function Not r -> r | r -> Not r
let both a b = negate (union [ negate a; negate b ])

let rec nullable = function
  | Nothing | Letter _ -> false
  | Empty | Star _ -> true
  | Concat (a, b) -> nullable a && nullable b
  | Union rs -> List.exists nullable rs
  | Not r -> not (nullable r)

let rec derive c = function
  | Nothing | Empty -> Nothing
  | Letter l -> if l = c then Empty else Nothing
  | Concat (a, b) ->
      let inside = concat (derive c a) b in
      if nullable a then union [ inside; derive c b ] else inside
  | Union rs -> union (List.map (derive c) rs)
  | Star r as star -> concat (derive c r) star
  | Not r -> negate (derive c r)

let alphabet = [ 'a'; 'b'; 'c' ]

type state = { accepts : bool; mutable next : state array }

let compile regex =
  let states = Hashtbl.create 64 and unfinished = Queue.create () in
  let state_for r =
    let key = (Hashtbl.hash_param 100 200 r, r) in
    match Hashtbl.find_opt states key with
    | Some state -> state
    | None ->
        let state = { accepts = nullable r; next = [||] } in
        Hashtbl.add states key state;
        Queue.add (r, state) unfinished;
        state
  in
  let start = state_for regex in
  while not (Queue.is_empty unfinished) do
    let r, state = Queue.take unfinished in
    state.next <- Array.of_list (List.map (fun c -> state_for (derive c r)) alphabet)
  done;
  (start, Hashtbl.length states)

let matching_prefixes start text =
  let step (state, count) c =
    let state = state.next.(Char.code c - Char.code 'a') in
    (state, if state.accepts then count + 1 else count)
  in
  snd (String.fold_left step (start, 0) text)

let any = union (List.map (fun c -> Letter c) alphabet)
let sequence parts = List.fold_right concat parts Empty
let word text = sequence (List.init (String.length text) (fun i -> Letter text.[i]))
let nth_from_end c n = sequence (Star any :: Letter c :: List.init n (fun _ -> any))

let () =
  let n = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 12 in
  Random.init 37;
  let text = String.init (n * n * n * 100) (fun _ -> List.nth alphabet (Random.int 3)) in
  let run (name, regex) =
    let start, states = compile regex in
    Printf.printf "%-18s %6d states %7d matches\n" name states (matching_prefixes start text)
  in
  List.iter run
    [
      ("keywords", concat (Star any) (union (List.map word [ "abba"; "cab"; "bacca"; "ccc" ])));
      ("distant letter", nth_from_end 'a' n);
      ("one but not other", both (nth_from_end 'b' (n / 2)) (negate (nth_from_end 'c' (n / 2 + 1))));
    ]
