(* The exporter's command line, and the three things that it reads.

   usage: export [ocamlopt flags] SOURCE PREFIX    an .ml file, or an .mli file (prints nothing)
          export [-I FOLDER]... FILE.cmt           a typed tree that OCaml has stored
          export link FILE...                      which units ocamlopt would link, of these *)

let source source_file prefix =
  let implementation (info : Compile_common.info) =
    let typed = Compile_common.(typecheck_impl info (parse_impl info)) in
    let name = Unit_info.modname info.target in
    Export.print name source_file typed.structure typed.coercion typed.signature
  in
  let is_interface = Filename.check_suffix source_file ".mli" in
  let target = Unit_info.make ~source_file (if is_interface then Intf else Impl) prefix in
  Compile_common.with_info ~native:true ~tool_name:"ocamlopt" ~dump_ext:"cmx" target
    (if is_interface then Compile_common.interface else implementation)

(* Identifiers are told apart by a counter, which must first pass all those in a stored tree. The
   few that no pattern binds were made between those that one does. *)
let pass_identifiers structure =
  let stamp id =
    let name = Ident.unique_name id in
    let start = String.rindex name '_' + 1 in
    int_of_string (String.sub name start (String.length name - start))
  in
  let highest = ref 0 in
  let pat (type kind) iterator (p : kind Typedtree.general_pattern) =
    (match p.pat_desc with Tpat_var (id, _, _) -> highest := max !highest (stamp id) | _ -> ());
    Tast_iterator.default_iterator.pat iterator p
  in
  let iterator = { Tast_iterator.default_iterator with pat } in
  iterator.structure iterator structure;
  for _ = 1 to !highest + 2_000_000 do ignore (Ident.create_local "") done

let typed_tree file =
  let cmt = Cmt_format.read_cmt file in
  let had flag = Array.mem flag cmt.cmt_args in
  if had "-unsafe" then Clflags.unsafe := true;
  if had "-noassert" then Clflags.noassert := true;
  if had "-rectypes" then Clflags.recursive_types := true;
  let own = List.filter Sys.file_exists (cmt.cmt_loadpath.visible @ cmt.cmt_loadpath.hidden) in
  Load_path.init ~auto_include:Load_path.no_auto_include ~hidden:[]
    ~visible:((Filename.dirname file :: own) @ !Clflags.include_dirs @ [ Config.standard_library ]);
  Env.set_current_unit (Unit_info.make ~check_modname:false ~source_file:file Impl cmt.cmt_modname);
  match cmt.cmt_annots with
  | Implementation stored ->
      pass_identifiers stored;
      let mapper = { Tast_mapper.default with env = (fun _ -> Envaux.env_of_only_summary) } in
      let structure = mapper.structure mapper stored in
      let cmi = Cmi_format.read_cmi (Load_path.find_normalized (cmt.cmt_modname ^ ".cmi")) in
      let signature = Subst.signature Make_local Subst.identity cmi.cmi_sign in
      let coercion, _ =
        Includemod.compunit (Envaux.env_of_only_summary cmt.cmt_initial_env) ~mark:false file
          structure.str_type "its interface" signature Shape.dummy_mod
      in
      let source = Option.value cmt.cmt_sourcefile ~default:file in
      Export.print cmt.cmt_modname source structure coercion signature
  | _ -> Location.raise_errorf "%s is not one module's typed tree; -pack is not supported" file

(* A library's unit is linked if it insists, or if a later one that is linked needs it. *)
let link files =
  let needed = Hashtbl.create 64 and c_words = ref [] in
  let read file =
    In_channel.with_open_bin file @@ fun channel ->
    let magic = really_input_string channel (String.length Config.cmx_magic_number) in
    if magic = Config.cmx_magic_number then
      [ ((input_value channel : Cmx_format.unit_infos), true) ]
    else
      let library : Cmx_format.library_infos = input_value channel in
      c_words := List.rev library.lib_ccopts @ List.rev library.lib_ccobjs @ !c_words;
      List.map (fun (unit, _) -> (unit, !Clflags.link_everything)) library.lib_units
  in
  let consider file ((unit : Cmx_format.unit_infos), always) later =
    if always || unit.ui_force_link || Hashtbl.mem needed unit.ui_name then (
      List.iter (fun (name, _) -> Hashtbl.replace needed name ()) unit.ui_imports_cmx;
      Export.(list [ text unit.ui_name; text file ]) :: later)
    else later
  in
  let all = List.map (fun file -> (file, read file)) files in
  let units = List.fold_right (fun (file, units) -> List.fold_right (consider file) units) all [] in
  Printf.printf {|{"units":%s,"c":%s}|} (Export.list units) Export.(each text !c_words)

module Flags = Main_args.Make_optcomp_options (Main_args.Default.Optmain)

let run () =
  let words = ref [] in
  Clflags.native_code := true;
  Clflags.color := Some Never;
  Arg.parse Flags.list (fun word -> words := word :: !words) "export SOURCE PREFIX";
  match List.rev !words with
  | "link" :: files -> link files
  | [ cmt ] -> typed_tree cmt
  | [ source_file; prefix ] -> source source_file prefix
  | _ -> failwith "usage: export SOURCE PREFIX"

let () =
  try run ()
  with error ->
    Location.report_exception Format.err_formatter error;
    exit 2
