let run () = print_int [| 1 |].(Sys.opaque_identity 1)
