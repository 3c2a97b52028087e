"""Mario's sprites and sizes, for the code that serves only that game: its notations, simulator and Unity editor."""

from mrin.game.definition import MARIO

SPRITES, BY_NAME = MARIO.sprites, MARIO.by_name
GRID_WIDTH = MARIO.grid.width
WINDOW, HEIGHT, STATE_CHANNELS = STATE_SHAPE = MARIO.state_shape
ACTION_SHAPE, ACTION_CHANNELS = MARIO.action_shape, MARIO.actions  # Flag and Mario are not actions
