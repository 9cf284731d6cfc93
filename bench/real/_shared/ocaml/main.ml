(* Runs a part of the OCaml compiler on the first FILES sources, ROUNDS times over, and prints a
   line for each file in the last round. *)

let workloads =
  [ ("parse", Phases.parse); ("type", Phases.type_check); ("compile", Phases.compile) ]

let usage () =
  Printf.eprintf "usage: main (parse | type | compile) FILES ROUNDS, with 1 to %d files\n"
    (List.length Sources.names);
  exit 2

let summary work (source : Sources.t) =
  let { Phases.counts; printed } = work source in
  let counts = List.map (fun (what, count) -> Printf.sprintf "%d %s" count what) counts in
  Printf.sprintf "%s: %s, %s" source.file (String.concat ", " counts)
    (Digest.to_hex (Digest.string printed))

let run work ~files ~rounds =
  ignore (Warnings.parse_options false "-a");
  Warnings.parse_alert_option "-all";
  (* Stamps count every identifier made so far, so they would tie a file's digest to the sizes. *)
  Clflags.unique_ids := false;
  let sources = Sources.first files in
  for round = 1 to rounds do
    let lines = List.map (summary work) sources in
    if round = rounds then List.iter print_endline lines
  done

let () =
  match Sys.argv with
  | [| _; name; files; rounds |] -> (
      match (List.assoc_opt name workloads, int_of_string_opt files, int_of_string_opt rounds) with
      | Some work, Some files, Some rounds
        when 1 <= files && files <= List.length Sources.names && rounds >= 1 ->
          run work ~files ~rounds
      | _ -> usage ())
  | _ -> usage ()
