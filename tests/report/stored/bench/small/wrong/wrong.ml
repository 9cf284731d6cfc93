let () = print_endline "<b>forty-two</b>"
