open Check

type extensible = ..
type extensible += Constant | Carrying of int

let run () =
  let r = Obj.repr in
  each [ r 1; r "s"; r 1.; r [| 1. |]; r 1L; r (Some 1); r (Error 1); r [||]; r Exit ] (fun v ->
      (Obj.tag v, Obj.is_int v, if Obj.is_block v then Obj.size v else 0));
  show (Obj.tag (r succ), Obj.tag (r (lazy (opaque 1))), Obj.tag (r (object end)));
  let block = Obj.new_block 3 2 in
  Obj.set_field block 1 (r (string_of_int 5));
  let copy = Obj.dup block in
  Obj.set_field copy 0 (r 9);
  show (block, copy, Obj.with_tag 7 block, Obj.new_block 5 0, Obj.dup (r "text"), Obj.dup (r 2L));
  each [ Obj.custom_tag; Obj.string_tag; Obj.closure_tag ] (fun tag -> Obj.new_block tag 0);
  let floats = r (Array.make 2 1.) in
  Obj.set_double_field floats 1 2.5;
  Obj.set_raw_field block 0 7n;
  show (Obj.double_field floats 1, Obj.field floats 1, Obj.field block 0, Obj.raw_field copy 0);
  let shared = List.init 300 string_of_int and knot = ref (r 0) in
  knot := r knot;
  each [ r 1; r shared; r (shared, shared); r knot; floats ] Obj.reachable_words;
  each [ Constant; Carrying 1 ] (fun v -> Obj.Extension_constructor.(name (of_val v)))
