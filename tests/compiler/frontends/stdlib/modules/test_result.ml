open Check

let run () =
  each [ Ok 1; Error "e" ] (fun r -> Result.(map succ r, map_error String.length r, to_option r));
  each [ Ok 1; Error "e" ] Result.get_ok
