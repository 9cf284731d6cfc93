(* Prints the simplified Lambda of a typed tree as JSON.

   Nodes go into one flat table, children first, and refer to each other by index, so that no
   reader has to recurse to load a deep program. *)
open Lambda

let sprintf = Printf.sprintf
let list items = "[" ^ String.concat "," items ^ "]"
let each f items = list (List.map f items)
let int = string_of_int
let bool = string_of_bool

let text s =
  let b = Buffer.create (String.length s + 2) in
  let add c =
    if c < ' ' || c > '~' || c = '"' || c = '\\' then Printf.bprintf b "\\u%04x" (Char.code c)
    else Buffer.add_char b c
  in
  String.iter add s;
  "\"" ^ Buffer.contents b ^ "\""

let table = Buffer.create 65536
let count = ref 0

let node name fields =
  if !count > 0 then Buffer.add_string table ",\n";
  Buffer.add_string table (list (text name :: fields));
  incr count;
  int (!count - 1)

let ident id = text (Ident.unique_name id)

let boxed : boxed_integer -> string = function
  | Pint32 -> text "int32"
  | Pint64 -> text "int64"
  | Pnativeint -> text "nativeint"

let kind = function
  | Pgenval -> text "value"
  | Pintval -> text "int"
  | Pfloatval -> text "float"
  | Pboxedintval b -> boxed b

let element = function
  | Pgenarray -> text "any"
  | Paddrarray -> text "value"
  | Pintarray -> text "int"
  | Pfloatarray -> text "float"

let holds = function Immediate -> text "int" | Pointer -> text "value"
let is_mutable flag = bool (flag = Asttypes.Mutable)
let binder (id, k) = list [ ident id; kind k ]
let float_bits s = Int64.to_string (Int64.bits_of_float (float_of_string s))

let native : Primitive.native_repr -> string = function
  | Same_as_ocaml_repr -> text "value"
  | Unboxed_float -> text "float"
  | Unboxed_integer b -> boxed b
  | Untagged_immediate -> text "untagged"

(* Comparisons are named as LLVM's predicates. *)
let int_test = function
  | Ceq -> "eq" | Cne -> "ne" | Clt -> "slt" | Cgt -> "sgt" | Cle -> "sle" | Cge -> "sge"

let float_test = function
  | CFeq -> "oeq" | CFneq -> "une" | CFlt -> "olt" | CFnlt -> "uge" | CFgt -> "ogt"
  | CFngt -> "ule" | CFle -> "ole" | CFnle -> "ugt" | CFge -> "oge" | CFnge -> "ult"

let compile_time_constant = function
  | Word_size -> 64
  | Int_size -> 63
  | Max_wosize -> (1 lsl 54) - 1
  | Ostype_unix -> 1
  | Big_endian | Ostype_win32 | Ostype_cygwin | Backend_type -> 0

(* How compiled code reads an element in place; it leaves the other kinds to the runtime. *)
let bigarray_element = function
  | Pbigarray_float32 -> Some "float"
  | Pbigarray_float64 -> Some "double"
  | Pbigarray_sint8 -> Some "i8"
  | Pbigarray_uint8 -> Some "u8"
  | Pbigarray_sint16 -> Some "i16"
  | Pbigarray_uint16 -> Some "u16"
  | Pbigarray_int32 -> Some "int32"
  | Pbigarray_int64 -> Some "int64"
  | Pbigarray_caml_int -> Some "i64"
  | Pbigarray_native_int -> Some "nativeint"
  | Pbigarray_unknown | Pbigarray_float16 | Pbigarray_complex32 | Pbigarray_complex64 -> None

let bigarray access unsafe dimensions kind layout =
  match bigarray_element kind with
  | Some element when layout <> Pbigarray_unknown_layout ->
      let is_fortran = layout = Pbigarray_fortran_layout in
      ("bigarray_" ^ access, [ text element; bool (not unsafe); bool is_fortran ])
  | _ -> ("runtime", [ text (sprintf "caml_ba_%s_%d" access dimensions) ])

(* A primitive's name and its static parameters. *)
let primitive p =
  let on_int op = ("int_op", [ text op ]) in
  let on_floats op = ("number_op", [ text "float"; text op ]) in
  let on_boxed b op = ("number_op", [ boxed b; text op ]) in
  let load bits checked = ("bytes_get", [ int bits; bool checked ]) in
  let store bits checked = ("bytes_set", [ int bits; bool checked ]) in
  let big access bits unsafe = ("bigstring_" ^ access, [ int bits; bool (not unsafe) ]) in
  match p with
  | Pbytes_to_string | Pbytes_of_string -> ("identity", [])
  | Pignore | Ppoll -> ("ignore", [])
  | Pgetglobal id -> ((if Ident.is_predef id then "exception" else "unit"), [ text (Ident.name id) ])
  | Pmakeblock (tag, flag, _) -> ("block", [ int tag; is_mutable flag ])
  | Pfield (i, h, flag) -> ("field", [ int i; holds h; is_mutable flag ])
  | Pfield_computed -> ("array_get", [ text "value"; bool false ])
  | Psetfield (i, h, _) -> ("set_field", [ int i; holds h ])
  | Psetfield_computed (h, _) -> ("set_computed_field", [ holds h ])
  | Pfloatfield i -> ("field", [ int i; text "float"; bool true ])
  | Psetfloatfield (i, _) -> ("set_field", [ int i; text "float" ])
  | Pduprecord _ | Pduparray _ -> ("duplicate", [])
  | Pccall d ->
      ( "external",
        [ text (Primitive.native_name d); each native d.prim_native_repr_args;
          native d.prim_native_repr_res; bool d.prim_alloc ] )
  | Praise _ -> ("raise", [])
  | Psequand -> ("and_also", [])
  | Psequor -> ("or_else", [])
  | Pnot -> ("not", [])
  | Pnegint -> on_int "neg" | Paddint -> on_int "add" | Psubint -> on_int "sub"
  | Pmulint -> on_int "mul" | Pandint -> on_int "and" | Porint -> on_int "or"
  | Pxorint -> on_int "xor" | Plslint -> on_int "shl" | Plsrint -> on_int "lshr"
  | Pasrint -> on_int "ashr"
  | Pdivint _ -> ("divide", [ text "int"; text "sdiv" ])
  | Pmodint _ -> ("divide", [ text "int"; text "srem" ])
  | Pdivbint { size; _ } -> ("divide", [ boxed size; text "sdiv" ])
  | Pmodbint { size; _ } -> ("divide", [ boxed size; text "srem" ])
  | Pintcomp c -> ("test", [ text "int"; text (int_test c) ])
  | Pfloatcomp c -> ("test", [ text "float"; text (float_test c) ])
  | Pbintcomp (b, c) -> ("test", [ boxed b; text (int_test c) ])
  | Pisout -> ("test", [ text "int"; text "ult" ])
  | Pcompare_ints -> ("compare", [ text "int" ])
  | Pcompare_floats -> ("compare", [ text "float" ])
  | Pcompare_bints b -> ("compare", [ boxed b ])
  | Poffsetint n -> ("offset_int", [ int n ])
  | Poffsetref n -> ("offset_ref", [ int n ])
  | Pintoffloat -> ("convert", [ text "float"; text "int" ])
  | Pfloatofint -> ("convert", [ text "int"; text "float" ])
  | Pbintofint b -> ("convert", [ text "int"; boxed b ])
  | Pintofbint b -> ("convert", [ boxed b; text "int" ])
  | Pcvtbint (a, b) -> ("convert", [ boxed a; boxed b ])
  | Pnegfloat -> on_floats "fneg" | Pabsfloat -> on_floats "fabs" | Paddfloat -> on_floats "fadd"
  | Psubfloat -> on_floats "fsub" | Pmulfloat -> on_floats "fmul" | Pdivfloat -> on_floats "fdiv"
  | Pnegbint b -> on_boxed b "neg" | Paddbint b -> on_boxed b "add" | Psubbint b -> on_boxed b "sub"
  | Pmulbint b -> on_boxed b "mul" | Pandbint b -> on_boxed b "and" | Porbint b -> on_boxed b "or"
  | Pxorbint b -> on_boxed b "xor" | Pbbswap b -> on_boxed b "bswap"
  | Plslbint b -> ("shift", [ boxed b; text "shl" ])
  | Plsrbint b -> ("shift", [ boxed b; text "lshr" ])
  | Pasrbint b -> ("shift", [ boxed b; text "ashr" ])
  | Pbswap16 -> ("swap16", [])
  | Pstringlength | Pbyteslength -> ("bytes_length", [])
  | Pstringrefu | Pbytesrefu -> load 8 false
  | Pstringrefs | Pbytesrefs -> load 8 true
  | Pbytessetu -> store 8 false
  | Pbytessets -> store 8 true
  | Pstring_load_16 unsafe | Pbytes_load_16 unsafe -> load 16 (not unsafe)
  | Pstring_load_32 unsafe | Pbytes_load_32 unsafe -> load 32 (not unsafe)
  | Pstring_load_64 unsafe | Pbytes_load_64 unsafe -> load 64 (not unsafe)
  | Pbytes_set_16 unsafe -> store 16 (not unsafe)
  | Pbytes_set_32 unsafe -> store 32 (not unsafe)
  | Pbytes_set_64 unsafe -> store 64 (not unsafe)
  | Pmakearray (k, flag) -> ("array", [ element k; is_mutable flag ])
  | Parraylength _ -> ("array_length", [])
  | Parrayrefu k -> ("array_get", [ element k; bool false ])
  | Parrayrefs k -> ("array_get", [ element k; bool true ])
  | Parraysetu k -> ("array_set", [ element k; bool false ])
  | Parraysets k -> ("array_set", [ element k; bool true ])
  | Pisint -> ("is_int", [])
  | Pctconst c -> ("known_int", [ int (compile_time_constant c) ])
  | Patomic_load { immediate_or_pointer = h } -> ("field", [ int 0; holds h; bool true ])
  | Patomic_exchange -> ("exchange", [])
  | Patomic_cas -> ("compare_and_set", [])
  | Patomic_fetch_add -> ("fetch_and_add", [])
  | Popaque -> ("opaque", [])
  | Pdls_get -> ("runtime", [ text "caml_domain_dls_get" ])
  | Pbigarrayref (unsafe, n, kind, layout) -> bigarray "get" unsafe n kind layout
  | Pbigarrayset (unsafe, n, kind, layout) -> bigarray "set" unsafe n kind layout
  | Pbigarraydim n -> ("bigarray_dimension", [ int (n - 1) ])
  | Pbigstring_load_16 unsafe -> big "get" 16 unsafe
  | Pbigstring_load_32 unsafe -> big "get" 32 unsafe
  | Pbigstring_load_64 unsafe -> big "get" 64 unsafe
  | Pbigstring_set_16 unsafe -> big "set" 16 unsafe
  | Pbigstring_set_32 unsafe -> big "set" 32 unsafe
  | Pbigstring_set_64 unsafe -> big "set" 64 unsafe
  | Pperform -> ("runtime", [ text "caml_perform" ])
  | Prunstack | Presume -> ("resume", [ text "caml_resume"; int 3 ])
  | Preperform -> ("resume", [ text "caml_reperform"; int 2 ])
  | Psetglobal _ | Pint_as_pointer ->
      ("runtime", [ text (Printlambda.name_of_primitive p) ])

let rec constant = function
  | Const_base (Const_int n) -> node "int" [ int n ]
  | Const_base (Const_char c) -> node "int" [ int (Char.code c) ]
  | Const_base (Const_string (s, _, _)) | Const_immstring s -> node "string" [ text s ]
  | Const_base (Const_float f) -> node "number" [ text "float"; float_bits f ]
  | Const_base (Const_int32 n) -> node "number" [ boxed Pint32; Int32.to_string n ]
  | Const_base (Const_int64 n) -> node "number" [ boxed Pint64; Int64.to_string n ]
  | Const_base (Const_nativeint n) -> node "number" [ boxed Pnativeint; Nativeint.to_string n ]
  | Const_float_array floats -> node "floats" [ each float_bits floats ]
  | Const_block (tag, fields) ->
      let first = !count in
      let fields = each constant fields in
      node "constant_block" [ int tag; fields; int (!count - first) ]

(* Lambda gives a [function] the result kind of its first case, though under a GADT the others may
   differ. These are the places of such functions. *)
let mixed_results : Location.t list ref = ref []

let find_mixed_results structure =
  let result (case : _ Typedtree.case) = Typeopt.value_kind case.c_rhs.exp_env case.c_rhs.exp_type in
  let expr iterator (e : Typedtree.expression) =
    (match e.exp_desc with
    | Texp_function (_, Tfunction_cases { cases = first :: others; loc; _ })
      when List.exists (fun case -> result case <> result first) others ->
        mixed_results := loc :: !mixed_results
    | _ -> ());
    Tast_iterator.default_iterator.expr iterator e
  in
  let iterator = { Tast_iterator.default_iterator with expr } in
  iterator.structure iterator structure

let result_kind (f : lfunction) =
  let place = Debuginfo.Scoped_location.to_location f.loc in
  let may_be (mixed : Location.t) =
    Location.is_none place
    || place.loc_start.pos_cnum < mixed.loc_end.pos_cnum
       && mixed.loc_start.pos_cnum < place.loc_end.pos_cnum
  in
  if List.exists may_be !mixed_results then Pgenval else f.return

(* A match on strings: a switch on the first word, then a comparison of the block's size and of
   its contents, padding included. Only a long pattern is left to the runtime's comparison. *)
let string_switch loc subject cases default =
  let string = Ident.create_local "string" and label = next_raise_count () in
  let no_match = Lstaticraise (label, []) and constant n = Lconst (Const_base (Const_int n)) in
  let read width load at =
    Lprim (Pintofbint width, [ Lprim (load, [ Lvar string; constant at ], loc) ], loc)
  in
  let block pattern =
    let padding = 7 - (String.length pattern mod 8) in
    pattern ^ String.make padding '\000' ^ String.make 1 (Char.chr padding)
  in
  let attempt (pattern, action) otherwise =
    let bytes = block pattern and is n part = Lprim (Pintcomp Ceq, [ part; constant n ], loc) in
    let half i =
      is (Int32.to_int (String.get_int32_le bytes (4 * i))) (read Pint32 (Pstring_load_32 true) (4 * i))
    in
    if String.length bytes > 64 then
      Matching.expand_stringswitch loc (Lvar string) [ (pattern, action) ] (Some otherwise)
    else
      let size = is (String.length bytes / 8) (Lprim (Parraylength Pintarray, [ Lvar string ], loc)) in
      let both earlier later = Lprim (Psequand, [ earlier; later ], loc) in
      Lifthenelse (List.fold_left both size (List.init (String.length bytes / 4) half), action, otherwise)
  in
  let key (pattern, _) = Int64.to_int (String.get_int64_le (block pattern) 0) in
  let groups = Hashtbl.create 16 in
  List.iter (fun case -> Hashtbl.add groups (key case) case) cases;
  let arm k = (k, List.fold_right attempt (Hashtbl.find_all groups k) no_match) in
  let switch =
    { sw_numconsts = 1; sw_consts = List.map arm (List.sort_uniq compare (List.map key cases));
      sw_numblocks = 0; sw_blocks = []; sw_failaction = Some no_match }
  in
  match default with
  | None -> Matching.expand_stringswitch loc subject cases None
  | Some default ->
      let switch = Lswitch (read Pint64 (Pstring_load_64 true) 0, switch, loc) in
      Llet (Strict, Pgenval, string, subject, Lstaticcatch (switch, (label, []), default))

let rec term = function
  | Lvar x -> node "var" [ ident x ]
  | Lmutvar x -> node "read" [ ident x ]
  | Lconst c -> constant c
  | Lapply a -> node "apply" [ term a.ap_func; each term a.ap_args ]
  | Lfunction f -> func f
  | Llet (_, k, x, value, body) -> node "let" [ binder (x, k); term value; term body ]
  | Lmutlet (k, x, value, body) -> node "let_mutable" [ binder (x, k); term value; term body ]
  | Lletrec (bindings, body) ->
      node "let_rec" [ each (fun b -> list [ ident b.id; func b.def ]) bindings; term body ]
  | Lprim (p, args, _) ->
      let name, parameters = primitive p in
      node "primitive" [ text name; list parameters; each term args ]
  | Lswitch (subject, s, _) ->
      let cases = each (fun (key, action) -> list [ int key; term action ]) in
      let default = match s.sw_failaction with Some action -> term action | None -> "null" in
      node "switch"
        [ term subject; bool (s.sw_numconsts > 0); bool (s.sw_numblocks > 0);
          cases s.sw_consts; cases s.sw_blocks; default ]
  | Lstringswitch (subject, cases, default, loc) ->
      term (string_switch loc subject cases default)
  | Lstaticraise (label, args) -> node "exit" [ int label; each term args ]
  | Lstaticcatch (body, (label, params), handler) ->
      node "catch" [ term body; int label; each binder params; term handler ]
  | Ltrywith (body, x, handler) -> node "try" [ term body; binder (x, Pgenval); term handler ]
  | Lifthenelse (test, yes, no) -> node "if" [ term test; term yes; term no ]
  | Lsequence (first, second) -> node "sequence" [ term first; term second ]
  | Lwhile (test, body) -> node "while" [ term test; term body ]
  | Lfor (x, first, last, direction, body) ->
      node "for" [ binder (x, Pintval); term first; term last; bool (direction = Upto); term body ]
  | Lassign (x, value) -> node "assign" [ ident x; term value ]
  | Lsend (Cached, label, obj, _cache :: _position :: args, _) ->
      node "send" [ text "cached"; term label; term obj; each term args ]
  | Lsend (k, label, obj, args, _) ->
      node "send" [ text (if k = Self then "self" else "public"); term label; term obj; each term args ]
  | Levent (inner, _) | Lifused (_, inner) -> term inner

and func (f : lfunction) =
  let start = (Debuginfo.Scoped_location.to_location f.loc).loc_start in
  let name =
    match f.loc with
    | Loc_known { scopes; _ } -> Debuginfo.Scoped_location.string_of_scopes scopes
    | Loc_unknown -> "(fun)"
  in
  let about =
    sprintf {|{"name":%s,"file":%s,"line":%d,"tupled":%b,"functor":%b,"inline":"%s"}|}
      (text name) (text start.pos_fname) start.pos_lnum (f.kind = Tupled) f.attr.is_a_functor
      (match f.attr.inline with
      | Never_inline -> "never"
      | Always_inline | Hint_inline -> "always"
      | Default_inline | Unroll _ -> "default")
  in
  node "function" [ about; each binder f.params; kind (result_kind f); term f.body ]

(* Whether some handler could stop Stack_overflow. *)
let catches_overflow structure =
  let open Typedtree in
  let found = ref false in
  let rec takes_it (p : pattern) =
    match p.pat_desc with
    | Tpat_any | Tpat_var _ -> true
    | Tpat_alias (inner, _, _, _) -> takes_it inner
    | Tpat_or (left, right, _) -> takes_it left || takes_it right
    | Tpat_construct (_, constructor, _, _) -> constructor.cstr_name = "Stack_overflow"
    | _ -> false
  in
  let note p = if takes_it p then found := true in
  let expr iterator e =
    (match e.exp_desc with
    | Texp_try (_, cases, _) -> List.iter (fun case -> note case.c_lhs) cases
    | Texp_match (_, cases, _, _) ->
        List.iter (fun case -> Option.iter note (snd (split_pattern case.c_lhs))) cases
    | _ -> ());
    Tast_iterator.default_iterator.expr iterator e
  in
  let iterator = { Tast_iterator.default_iterator with expr } in
  iterator.structure iterator structure;
  !found

let print name file structure coercion signature =
  let names = each (fun id -> text (Ident.name id)) in
  find_mixed_results structure;
  let program = Translmod.transl_store_implementation name (structure, coercion) in
  let root = term (Simplif.simplify_lambda program.code) in
  Warnings.check_fatal ();
  Printf.printf {|{"name":%s,"file":%s,"fields":%s,"required":%s,"catches_overflow":%b,|}
    (text name) (text file)
    (names (Types.bound_value_identifiers signature))
    (names (Ident.Set.elements program.required_globals))
    (catches_overflow structure);
  Printf.printf {|"root":%s,"nodes":[%s]}|} root (Buffer.contents table)
