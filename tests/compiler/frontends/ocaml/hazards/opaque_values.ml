(* Sys.opaque_identity takes a real value, so each turn allocates what it does under ocamlopt. *)
external minor_words : unit -> (float[@unboxed]) = "caml_gc_minor_words" "caml_gc_minor_words_unboxed"

let words name turn =
  let turns = Sys.opaque_identity 2000 and before = minor_words () in
  for i = 1 to turns do turn i done;
  let each = (minor_words () -. before) /. float turns in
  print_endline (name ^ ": " ^ string_of_int (truncate (each +. 0.5)))

let total = ref 0
let add n = total := !total + n

let () =
  words "float" (fun i -> add (truncate (Sys.opaque_identity (float i +. 1.))));
  words "unused float" (fun i -> ignore (Sys.opaque_identity (float i)));
  words "int32" (fun i -> add (Int32.to_int (Sys.opaque_identity (Int32.of_int i))));
  words "int64" (fun i -> add (Int64.to_int (Sys.opaque_identity (Int64.of_int i))));
  words "nativeint" (fun i -> add (Nativeint.to_int (Sys.opaque_identity (Nativeint.of_int i))));
  words "twice" (fun i -> add (truncate (Sys.opaque_identity (Sys.opaque_identity (float i)))));
  words "variable" (fun i ->
      let x = ref 0. in
      for _ = 1 to 2 do x := Sys.opaque_identity (!x +. float i) done;
      add (truncate !x));
  words "pair" (fun i -> add (fst (Sys.opaque_identity (i, i))));
  words "unused block" (fun i -> ignore (Sys.opaque_identity (Some i)));
  words "reference" (fun i -> let r = ref i in incr (Sys.opaque_identity r); add !r);
  words "closure" (fun i -> add (Sys.opaque_identity (fun x -> x + i) 1));
  words "immediates" (fun i -> if Sys.opaque_identity (i > 5) then add (Sys.opaque_identity i));
  print_int !total
