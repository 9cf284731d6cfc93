(* A tree-walking interpreter for a small Scheme, running a few classic programs. *)

module Env = Map.Make (String)

type value =
  | Nil
  | Bool of bool
  | Int of int
  | Symbol of string
  | Pair of value * value
  | Builtin of (value list -> value)
  | Closure of { parameters : string list; body : expr; env : value ref Env.t }

and expr =
  | Quote of value
  | Name of string
  | If of expr * expr * expr
  | Lambda of string list * expr
  | Define of string * expr * expr
  | Assign of string * expr
  | Sequence of expr * expr
  | Call of expr * expr list

let rec to_list = function Pair (head, tail) -> head :: to_list tail | _ -> []

let rec show = function
  | Bool b -> if b then "#t" else "#f"
  | Int n -> string_of_int n
  | Symbol name -> name
  | (Nil | Pair _) as list -> "(" ^ String.concat " " (List.map show (to_list list)) ^ ")"
  | Builtin _ | Closure _ -> "<procedure>"

let tokenise text =
  let spaced = Buffer.create 256 in
  String.iter
    (function
      | ('(' | ')' | '\'') as c -> Printf.bprintf spaced " %c " c
      | '\n' -> Buffer.add_char spaced ' '
      | c -> Buffer.add_char spaced c)
    text;
  String.split_on_char ' ' (Buffer.contents spaced) |> List.filter (( <> ) "")

let rec read = function
  | [] -> failwith "unexpected end of input"
  | "(" :: rest -> read_list rest
  | "'" :: rest ->
      let datum, rest = read rest in
      (Pair (Symbol "quote", Pair (datum, Nil)), rest)
  | word :: rest -> ((match int_of_string_opt word with Some n -> Int n | None -> Symbol word), rest)

and read_list = function
  | [] -> (Nil, [])
  | ")" :: rest -> (Nil, rest)
  | tokens ->
      let head, rest = read tokens in
      let tail, rest = read_list rest in
      (Pair (head, tail), rest)

let names list = List.map show (to_list list)

let rec analyse = function
  | Symbol name -> Name name
  | Pair (head, tail) -> (
      match (head, to_list tail) with
      | Symbol "quote", [ datum ] -> Quote datum
      | Symbol "if", [ test; yes; no ] -> If (analyse test, analyse yes, analyse no)
      | Symbol "lambda", parameters :: body -> Lambda (names parameters, analyse_body body)
      | Symbol "set!", [ Symbol name; datum ] -> Assign (name, analyse datum)
      | _, args -> Call (analyse head, List.map analyse args))
  | datum -> Quote datum

and analyse_body = function
  | [] -> Quote Nil
  | [ last ] -> analyse last
  | Pair (Symbol "define", Pair (Pair (Symbol name, parameters), body)) :: rest ->
      Define (name, Lambda (names parameters, analyse_body (to_list body)), analyse_body rest)
  | first :: rest -> Sequence (analyse first, analyse_body rest)

let rec eval env = function
  | Quote datum -> datum
  | Name name -> !(Env.find name env)
  | If (test, yes, no) -> ( match eval env test with Bool false -> eval env no | _ -> eval env yes)
  | Lambda (parameters, body) -> Closure { parameters; body; env }
  | Define (name, definition, rest) ->
      let cell = ref Nil in
      let env = Env.add name cell env in
      cell := eval env definition;
      eval env rest
  | Assign (name, expr) ->
      Env.find name env := eval env expr;
      Nil
  | Sequence (first, second) ->
      ignore (eval env first);
      eval env second
  | Call (callee, args) ->
      let procedure = eval env callee in
      apply procedure (List.map (eval env) args)

and apply procedure args =
  match procedure with
  | Builtin f -> f args
  | Closure { parameters; body; env } ->
      eval (List.fold_left2 (fun env name arg -> Env.add name (ref arg) env) env parameters args) body
  | other -> failwith ("not a procedure: " ^ show other)

let builtins =
  let wrong args = failwith ("bad arguments: " ^ String.concat " " (List.map show args)) in
  let numeric f = function [ Int a; Int b ] -> f a b | args -> wrong args in
  let display args =
    print_endline (String.concat " " (List.map show args));
    Nil
  in
  [
    ("+", numeric (fun a b -> Int (a + b)));
    ("-", numeric (fun a b -> Int (a - b)));
    ("*", numeric (fun a b -> Int (a * b)));
    ("mod", numeric (fun a b -> Int (a mod b)));
    ("<", numeric (fun a b -> Bool (a < b)));
    ("=", numeric (fun a b -> Bool (a = b)));
    ("cons", function [ a; b ] -> Pair (a, b) | args -> wrong args);
    ("car", function [ Pair (a, _) ] -> a | args -> wrong args);
    ("cdr", function [ Pair (_, b) ] -> b | args -> wrong args);
    ("null?", function [ Nil ] -> Bool true | _ -> Bool false);
    ("display", display);
  ]

let program =
  {|
(define (fib n) (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2)))))
(define (range a b) (if (< a b) (cons a (range (+ a 1) b)) '()))
(define (fold f acc xs) (if (null? xs) acc (fold f (f acc (car xs)) (cdr xs))))
(define (filter keep xs)
  (if (null? xs) xs
      (if (keep (car xs)) (cons (car xs) (filter keep (cdr xs))) (filter keep (cdr xs)))))
(define (sieve xs)
  (if (null? xs) xs
      (cons (car xs) (sieve (filter (lambda (n) (< 0 (mod n (car xs)))) (cdr xs))))))
(define (make-counter count) (lambda () (set! count (+ count 1)) count))
(define (hanoi n from to via move)
  (if (= n 0) 0
      ((lambda () (hanoi (- n 1) from via to move) (move) (hanoi (- n 1) via to from move)))))
(define (count-moves counter) (hanoi (- size 3) 'a 'b 'c counter) (- (counter) 1))
(display 'fibonacci (fib (+ size 4)))
(display 'sum-of-primes (fold + 0 (sieve (range 2 (* 5 (* size size))))))
(display 'hanoi (count-moves (make-counter 0)))
|}

let () =
  let size = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 18 in
  let add env (name, f) = Env.add name (ref (Builtin f)) env in
  let env = List.fold_left add (Env.singleton "size" (ref (Int size))) builtins in
  let forms, _ = read_list (tokenise program) in
  ignore (eval env (analyse_body (to_list forms)))
