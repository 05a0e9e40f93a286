/* /v1/pieces: the flight recorder's files. */
#ifndef KF_CONTROL_PIECES_H
#define KF_CONTROL_PIECES_H

#include "control/state.h"

kf_handler kf_get_pieces;
kf_handler kf_get_piece;

#endif
