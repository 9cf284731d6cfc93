(* Continuation-passing style, twice: a backtracking matcher with success and failure
   continuations, and a small language that is converted to the style and then run. *)

module Matcher = struct
  type pattern =
    | Range of char * char
    | Sequence of pattern list
    | Either of pattern * pattern
    | Repeat of pattern
    | Capture of pattern
    | Same_again

  let rec attempt text pattern at captured succeed fail =
    match pattern with
    | Range (low, high) ->
        if at < String.length text && low <= text.[at] && text.[at] <= high then
          succeed (at + 1) captured fail
        else fail ()
    | Sequence [] -> succeed at captured fail
    | Sequence (first :: rest) ->
        let next at captured fail = attempt text (Sequence rest) at captured succeed fail in
        attempt text first at captured next fail
    | Either (a, b) ->
        attempt text a at captured succeed (fun () -> attempt text b at captured succeed fail)
    | Repeat body ->
        let again after captured fail =
          if after = at then fail () else attempt text pattern after captured succeed fail
        in
        attempt text body at captured again (fun () -> succeed at captured fail)
    | Capture body ->
        let keep after _ fail = succeed after (String.sub text at (after - at)) fail in
        attempt text body at captured keep fail
    | Same_again ->
        let length = String.length captured in
        if at + length <= String.length text && String.sub text at length = captured then
          succeed (at + length) captured fail
        else fail ()

  (* Resuming the failure continuation after a success visits every way to match. *)
  let count_matches pattern text =
    let count = ref 0 in
    let found _ _ retry = incr count; retry () in
    String.iteri (fun at _ -> attempt text pattern at "" found Fun.id) text;
    !count

  let letter = Range ('a', 'd')
  let exactly c = Range (c, c)
  let some pattern = Sequence [ pattern; Repeat pattern ]

  let examples =
    [ ("squares", Sequence [ Capture (some letter); Same_again ]);
      ("echoes", Sequence [ Capture (Sequence [ letter; letter ]); Repeat letter; Same_again ]);
      ("runs", Sequence [ some (Either (some (exactly 'a'), Range ('b', 'c'))); exactly ' ' ]) ]
end

type term =
  | Int of int
  | Var of string
  | Fun of string * string * term
  | Apply of term * term
  | Primitive of (int -> int -> int) * term * term
  | If of term * term * term
  | Escape of string * term

(* After conversion, variables are numbers and every call is a tail call. *)
type atom = Constant of int | Local of int

type code =
  | Define of { name : int; parameters : int list; body : code; rest : code }
  | Compute of int * (int -> int -> int) * atom * atom * code
  | Branch of atom * code * code
  | Jump of atom * atom list
  | Halt of atom

let fresh =
  let last = ref 0 in
  fun () -> incr last; !last

let named k use =
  let name = fresh () and result = fresh () in
  Define { name; parameters = [ result ]; body = k (Local result); rest = use (Local name) }

let rec convert scope term k =
  let finish scope term return = convert scope term (fun v -> Jump (return, [ v ])) in
  match term with
  | Int n -> k (Constant n)
  | Var name -> k (List.assoc name scope)
  | Fun (self, parameter, body) ->
      let name = fresh () and x = fresh () and return = fresh () in
      let body = finish ((parameter, Local x) :: (self, Local name) :: scope) body (Local return) in
      Define { name; parameters = [ x; return ]; body; rest = k (Local name) }
  | Apply (f, x) ->
      convert scope f @@ fun f ->
      convert scope x @@ fun x ->
      named k (fun return -> Jump (f, [ x; return ]))
  | Primitive (f, a, b) ->
      convert scope a @@ fun a ->
      convert scope b @@ fun b ->
      let result = fresh () in
      Compute (result, f, a, b, k (Local result))
  | If (test, yes, no) ->
      convert scope test @@ fun test ->
      named k (fun join -> Branch (test, finish scope yes join, finish scope no join))
  | Escape (label, body) ->
      named k @@ fun return ->
      let name = fresh () and x = fresh () and unused = fresh () in
      let rest = finish ((label, Local name) :: scope) body return in
      Define { name; parameters = [ x; unused ]; body = Jump (return, [ Local x ]); rest }

module Env = Map.Make (Int)

type value = Number of int | Procedure of (value list -> int)

let lookup env = function Constant n -> Number n | Local x -> Env.find x env
let number env atom = match lookup env atom with Number n -> n | _ -> failwith "not a number"

let rec run env = function
  | Define { name; parameters; body; rest } ->
      let rec inner = lazy (Env.add name (Procedure call) env)
      and call values = run (List.fold_right2 Env.add parameters values (Lazy.force inner)) body in
      run (Lazy.force inner) rest
  | Compute (x, f, a, b, rest) ->
      run (Env.add x (Number (f (number env a) (number env b))) env) rest
  | Branch (test, yes, no) -> run env (if number env test <> 0 then yes else no)
  | Jump (f, arguments) -> (
      match lookup env f with
      | Procedure call -> call (List.map (lookup env) arguments)
      | Number _ -> failwith "not a function")
  | Halt result -> number env result

let programs size =
  let n = Var "n" and plus a b = Primitive (( + ), a, b) in
  let below limit = Primitive ((fun a b -> Bool.to_int (a < b)), n, Int limit) in
  let recur step = Apply (Var "self", Primitive (( - ), n, Int step)) in
  let loop base step = Apply (Fun ("self", "n", If (below 2, base, step)), Int size) in
  let fibonacci = Fun ("self", "n", If (below 2, n, plus (recur 1) (recur 2))) in
  let small = Primitive (( mod ), n, Int 8) in
  [ ("sum of squares", loop n (plus (Primitive (( * ), n, n)) (recur 1)));
    ("sum of Fibonacci numbers", loop n (plus (Apply (fibonacci, small)) (recur 1)));
    ("early exit", Escape ("exit", loop (Apply (Var "exit", Int size)) (plus n (recur 1)))) ]

let random_text length =
  let seed = ref 3 in
  String.init length (fun _ ->
      seed := ((!seed * 1_103_515_245) + 12_345) land 0x3FFF_FFFF;
      "aaabbccd ".[(!seed lsr 8) mod 9])

let () =
  let n = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 10_000 in
  let text = random_text (6 * n) in
  Matcher.examples
  |> List.iter (fun (name, pattern) ->
         Printf.printf "%s: %d matches\n" name (Matcher.count_matches pattern text));
  programs n
  |> List.iter (fun (name, term) ->
         Printf.printf "%s: %d\n" name (run Env.empty (convert [] term (fun v -> Halt v))))
