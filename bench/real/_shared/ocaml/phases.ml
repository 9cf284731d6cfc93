(* The three workloads. Each gives some counts for a source file, and the text that it made. *)

type report = { counts : (string * int) list; printed : string }

let count_tokens source =
  let lexbuf = Sources.lexbuf source in
  let rec from count = match Lexer.token lexbuf with Parser.EOF -> count | _ -> from (count + 1) in
  Lexer.init ();
  from 0

let count_expressions structure =
  let count = ref 0 in
  let expr self expression =
    incr count;
    Ast_iterator.default_iterator.expr self expression
  in
  let iterator = { Ast_iterator.default_iterator with expr } in
  iterator.structure iterator structure;
  !count

let syntax_tree source = Parse.implementation (Sources.lexbuf source)

let parse source =
  let tokens = count_tokens source in
  let structure = syntax_tree source in
  let printed = Pprintast.string_of_structure structure in
  let reparsed = syntax_tree { source with text = printed } in
  let counts =
    [ ("tokens", tokens); ("expressions", count_expressions structure);
      ("reparsed", count_expressions reparsed) ]
  in
  { counts; printed }

let initial_environment =
  lazy
    (Load_path.init ~auto_include:Load_path.no_auto_include ~visible:[ Where.standard_library ]
       ~hidden:[];
     Typemod.initial_env ~loc:Location.none ~initially_opened_module:(Some "Stdlib")
       ~open_implicit_modules:[])

let typed_tree source =
  Typecore.reset_delayed_checks ();
  Env.reset_required_globals ();
  (* The type checker keeps every tree for a .cmt file, which is never written. *)
  Cmt_format.clear ();
  let structure, signature, names, _shape, environment =
    Typemod.type_structure (Lazy.force initial_environment) (syntax_tree source)
  in
  (structure, Typemod.Signature_names.simplify environment names signature)

let type_check source =
  let structure, signature = typed_tree source in
  let printed =
    Printtyp.wrap_printing_env ~error:false (Lazy.force initial_environment) (fun () ->
        Format.asprintf "%a" Printtyp.signature signature)
  in
  let counts =
    [ ("definitions", List.length structure.str_items); ("exported", List.length signature) ]
  in
  { counts; printed }

let rec count_nodes lambda =
  let count = ref 1 in
  Lambda.iter_head_constructor (fun child -> count := !count + count_nodes child) lambda;
  !count

let compile source =
  let structure, _ = typed_tree source in
  (* Or the numbers of static handlers would carry on from the file before. *)
  Lambda.reset ();
  let program = Translmod.transl_implementation "Source" (structure, Tcoerce_none) in
  let lambda = Simplif.simplify_lambda program.code in
  let code = Bytegen.compile_implementation "Source" lambda in
  let counts =
    [ ("nodes", count_nodes program.code); ("simplified", count_nodes lambda);
      ("instructions", List.length code) ]
  in
  { counts; printed = Format.asprintf "%a@.%a" Printlambda.lambda lambda Printinstr.instrlist code }
