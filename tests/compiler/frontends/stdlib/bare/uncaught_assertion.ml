let run () = assert (Sys.opaque_identity false)
