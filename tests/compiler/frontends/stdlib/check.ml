(* Prints any value by its representation, so that a test needs no printer of its own. *)

let same_kind a b = Obj.raw_field a 0 = Obj.raw_field (Obj.repr b) 0

let rec dump v =
  let fields () = String.concat " " (List.init (Obj.size v) (fun i -> dump (Obj.field v i))) in
  match Obj.tag v with
  | tag when tag = Obj.int_tag -> string_of_int (Obj.obj v)
  | tag when tag = Obj.string_tag -> "\"" ^ String.escaped (Obj.obj v) ^ "\""
  | tag when tag = Obj.double_tag ->
      if Float.is_nan (Obj.obj v) then "nan" else Printf.sprintf "%h" (Obj.obj v)
  | tag when tag = Obj.double_array_tag -> "[|" ^ fields () ^ "|]"
  | tag when tag = Obj.closure_tag || tag = Obj.infix_tag -> "<fun>"
  | tag when tag = Obj.object_tag -> "<object>"
  | tag when tag = Obj.forward_tag -> dump (Obj.field v 0)
  | tag when tag = Obj.custom_tag ->
      if same_kind v 0l then Int32.to_string (Obj.obj v) ^ "l"
      else if same_kind v 0L then Int64.to_string (Obj.obj v) ^ "L"
      else if same_kind v 0n then Nativeint.to_string (Obj.obj v) ^ "n"
      else "<custom>"
  | 0 -> "(" ^ fields () ^ ")"
  | tag -> string_of_int tag ^ ":(" ^ fields () ^ ")"

let show v = print_endline (dump (Obj.repr v))

let attempt f =
  match f () with v -> show v | exception e -> print_endline ("raised " ^ Printexc.to_string e)

let each items f = List.iter (fun item -> attempt (fun () -> f item)) items
let pairs items f = List.iter (fun a -> each items (f a)) items

(* Hides a constant from the optimiser. *)
let opaque = Sys.opaque_identity

(* Prints when it is evaluated. *)
let trace label v =
  print_string (label ^ " ");
  v
