"""What an agent can call, and the policy that guards it."""
