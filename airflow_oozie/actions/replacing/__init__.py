"""What a type of action becomes when the settings' `replace` sends it to another target."""
