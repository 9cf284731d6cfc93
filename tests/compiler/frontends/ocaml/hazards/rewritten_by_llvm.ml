(* Code that LLVM's optimiser reshapes: promoted arguments, merged tails, hoisted loads and loops
   that become memset or memcpy. Each keeps a block alive across a collection. *)
external hash_param : int -> int -> int -> 'a -> int = "caml_hash" [@@noalloc]

let hash v = hash_param 200 200 0 v
let churn () = ignore (Sys.opaque_identity (String.make 3 'x', ref 0)) [@@inline never]
let fresh n = string_of_int (Sys.opaque_identity n)

let promoted () =
  let[@inline never] many p q r s t =
    let a, b = p and c, d = q and e, f = r and g, h = s and i, j = t in
    let n = Sys.opaque_identity 0 in
    churn ();
    n + String.length (String.concat "" [ a; b; c; d; e; f; g; h; i; j ])
  in
  let pair n = Sys.opaque_identity (fresh n, fresh (n * 100)) in
  let rec deep n =
    if n = 0 then 0
    else
      let kept = fresh n in
      let total = many (pair n) (pair 2) (pair 3) (pair 4) (pair 5) + deep (n - 1) in
      total + many (pair 1) (pair n) (pair 3) (pair 4) (pair 5) + String.length kept
  in
  deep 70

type three = { mutable a : string; mutable b : string; mutable c : string }

let[@inline never] merged_tails n r other =
  (match n with 0 -> r.a <- fresh 1 | 1 -> r.b <- fresh 22 | 2 -> other.c <- fresh 333 | _ -> ());
  let s = match n with 0 -> churn (); r.c | 1 -> churn (); other.a | _ -> churn (); r.b in
  churn ();
  s ^ r.a ^ other.c

let[@inline never] merged_allocations n x =
  match n with 0 -> `A x | 1 -> `B (x, x) | 2 -> `C x | _ -> `D (x, n, x)

let[@inline never] hoisted r (a : string array) =
  let total = ref 0 in
  for i = 0 to Array.length a - 1 do
    total := !total + String.length r.a + String.length a.(i);
    if i land 1 = 0 then churn ()
  done;
  !total

let[@inline never] idioms n =
  let from = Array.init n Fun.id and into = Array.make n 7 and bytes = Bytes.create n in
  let floats = Array.make n 1. and texts = Array.make n (fresh n) and copies = Array.make n "" in
  for i = 0 to n - 1 do Bytes.unsafe_set bytes i 'z' done;
  churn ();
  for i = 0 to n - 1 do Array.unsafe_set floats i 0. done;
  for i = 0 to n - 1 do Array.unsafe_set into i (Array.unsafe_get from i : int) done;
  for i = 0 to n - 2 do Array.unsafe_set from i (Array.unsafe_get from (i + 1) : int) done;
  for i = 0 to n - 1 do Array.unsafe_set copies i (Array.unsafe_get texts i : string) done;
  churn ();
  hash (from, into, bytes, floats, copies)

let () =
  print_int (promoted ());
  for n = 0 to 3 do
    let make n = { a = fresh n; b = fresh (n + 10); c = fresh (n + 200) } in
    print_string (merged_tails n (make n) (make (n + 5)));
    print_int (hash (merged_allocations n (fresh n)));
    print_int (hoisted (make n) (Array.init 5 fresh));
    print_int (idioms (n * 9))
  done
