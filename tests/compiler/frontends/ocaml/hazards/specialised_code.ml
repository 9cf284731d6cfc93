(* What copying a function for its arguments must leave as it was. *)
let say = print_endline
let over first last start step =
  let total = ref start in
  for i = first to last do total := step !total i done;
  !total

(* A tail call stays one through a copy, a loop and a number's kind. *)
let rec until stop step state k = if stop state then k state else until stop step (step state) k
let rec ping n = until (fun m -> m < n) pred n (fun m -> if m = 0 then 0.5 else pong m)
and pong n = (fun f x -> f x) ping n
let () = say (string_of_float (ping 50_000_000))

(* One variable holds a float in one call and an integer in another. *)
type _ kind = Int : int kind | Float : float kind
let pick (type a) (kind : a kind) n : a = match kind with Int -> n + 1 | Float -> float n +. 0.5
let repeated kind = over 1 3 (pick kind 0) (fun _ i -> pick kind i)
let () = say (string_of_int (repeated Int) ^ string_of_float (repeated Float))

(* Floats in an array that is not flat. *)
let () =
  let boxes = Array.make 2 (Obj.repr 0) in
  Array.iteri (fun i _ -> boxes.(i) <- Obj.repr (float i +. 1.)) boxes;
  say (string_of_float (Array.fold_left (fun sum x -> sum +. Obj.obj x) 0. boxes))

(* A tuple that is compared keeps its identity, and a reference that escapes is shared. *)
let () =
  let start = (Sys.opaque_identity 1, 2) in
  let same = over 1 3 start (fun ((a, b) as old) i -> if i > 5 then (b, a) else old) in
  let count = ref 0 and later = ref ignore in
  List.iter (fun step -> count := !count + step; later := fun () -> incr count) [ 1; 2 ];
  !later ();
  say (string_of_bool (same == start) ^ string_of_int !count)

(* Each turn of a loop is captured apart, and its variables change all at once. *)
let () =
  let rec turns a b made n = if n = 0 then made else turns b a ((fun () -> a) :: made) (n - 1) in
  say (String.concat "" (List.map (fun f -> f ()) (turns "a" "b" [] 3)));
  let a, b = over 1 3 (1., 2.) (fun (a, b) _ -> (b, a +. b)) in
  say (string_of_float a ^ string_of_float b)

(* Constructors of several shapes meet, and an exception leaves a loop that is in a handler. *)
type shape = Empty | Other | One of float | Two of string * int
let () =
  for i = 0 to 3 do
    let bind x f = match x with None -> Empty | Some x -> f x in
    let made n = if n = 1 then One 1.5 else if n = 2 then Two ("t", n) else Other in
    match bind (if i = 0 then None else Some i) made with
    | Empty -> say "empty"
    | One x -> say (string_of_float x)
    | Two (s, n) -> say (s ^ string_of_int n)
    | _ -> say "other"
  done;
  let seen = ref 0 in
  (try List.iter (fun x -> seen := x; if x = 2 then raise Exit) [ 1; 2; 3 ] with Exit -> ());
  say (string_of_int !seen ^ string_of_float (List.fold_left max nan [ 1.; 2. ]))
