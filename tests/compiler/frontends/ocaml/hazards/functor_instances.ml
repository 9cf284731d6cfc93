(* Each application of a functor has its own state, exceptions and effects, in order. *)
module type S = sig val name : string end

module Counter (X : S) = struct
  exception Full
  let () = print_string X.name
  let count = ref 0
  let bump () = incr count; if !count > 2 then raise Full
  let rec walk n = if n = 0 then X.name else walk (n - 1)
end

module Twice (F : functor (_ : S) -> S) (X : S) = F (F (X))
module Shout (X : S) = struct let name = X.name ^ "!" end
module Louder = Twice (Shout)
module A = Counter (struct let name = "a" end)
module B = Counter (Louder (struct let name = "b" end))
module Ints = Set.Make (Int)
module Sets = Set.Make (Ints)

let Some first, [ second ] = (Some (A.walk 3), [ B.walk 2 ])

let () =
  A.bump (); A.bump (); B.bump ();
  (try A.bump () with B.Full -> print_string "wrong" | A.Full -> print_string "full");
  print_string (first ^ second);
  print_int (Sets.cardinal (Sets.of_list (List.map Ints.of_list [ [ 1; 2 ]; [ 2; 1 ]; [ 3 ] ])))
