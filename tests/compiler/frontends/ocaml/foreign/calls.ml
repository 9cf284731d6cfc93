(* Calls each stub of stubs.c. *)
type number

external pairs : int -> (string * float * int64 option) list = "pairs"
external keep : string -> string -> unit = "keep"
external kept : unit -> string * string = "kept"
external store : string array -> int -> unit = "store"
external throw : int -> [ `Returned ] = "throw"
external root : (float[@unboxed]) -> (float[@unboxed]) = "unused" "root"
external cbrt : float -> float = "unused" "cbrt" [@@unboxed] [@@noalloc]
external nine : 'a -> 'a -> 'a -> 'a -> 'a -> 'a -> 'a -> 'a -> 'a -> 'a array = "unused" "nine"
external twice : ('a -> 'a -> 'a) -> 'a -> 'a = "twice"
external guarded : (unit -> unit) -> exn option = "guarded"
external sorted : unit -> int * int * int = "sorted"
external number : int -> number = "number"
external alive : unit -> (int[@untagged]) = "unused" "numbers_alive" [@@noalloc]
external squares : int -> (int32, Bigarray.int32_elt, Bigarray.c_layout) Bigarray.Array1.t = "squares"

exception Mine of string * int
type _ Effect.t += Ask : string Effect.t

let say = print_endline
let text = string_of_int
let check holds = say (string_of_bool holds)
let attempt f = try f () with e -> say (Printexc.to_string e)

let roots () =
  List.iter (fun (s, x, n) -> say (s ^ string_of_float x ^ Int64.to_string (Option.get n))) (pairs 3);
  let old = Array.make 3 "" in
  for round = 1 to 2 do
    keep (text round) (text (-round));
    Gc.minor ();
    store old round;
    Gc.minor ();
    let first, second = kept () in
    say (String.concat " " (first :: second :: Array.to_list old))
  done

let exceptions () =
  Callback.register_exception "mine" (Mine ("", 0));
  for which = 0 to 3 do attempt (fun () -> check (throw which = `Returned)) done;
  List.iter (fun x -> attempt (fun () -> say (string_of_float (cbrt (root x))))) [ 16.; -1. ];
  say (String.concat "" (Array.to_list (nine "a" "b" "c" "d" "e" (text 6) (text 7) (text 8) "i")))

let callbacks () =
  let held = text 42 in
  say (twice (fun a b -> twice ( ^ ) a ^ b) (text 1));
  attempt (fun () -> ignore (twice (fun _ _ -> throw 0) `Returned));
  say (Printexc.to_string (Option.get (guarded (fun () -> ignore (throw 2)))));
  Callback.register "order" (fun a b -> compare (text a) (text b));
  let a, b, c = sorted () in
  say (String.concat " " [ text a; text b; text c; held ])

let effects () =
  let answered f = try f () with effect Ask, k -> Effect.Deep.continue k (text 7) in
  say (twice (fun a _ -> answered (fun () -> twice ( ^ ) a ^ Effect.perform Ask)) (text 0));
  attempt (fun () -> say (answered (fun () -> twice (fun _ _ -> Effect.perform Ask) "")))

let[@inline never] customs () =
  let one = number 1 and two = number 2 in
  check (one < two && one = number 1);
  say (text (Hashtbl.hash two));
  check (Marshal.from_string (Marshal.to_string two []) 0 = two);
  for i = 1 to 1000 do ignore (number i) done;
  check (alive () < 500);
  say (Int32.to_string (squares 5).{4})

let () =
  List.iter (fun f -> f ()) [ roots; exceptions; callbacks; effects; customs ];
  Gc.full_major ();
  check (alive () = 0)
