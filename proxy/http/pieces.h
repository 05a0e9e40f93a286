/* /v1/pieces: the flight recorder's files. */
#ifndef KF_HTTP_PIECES_H
#define KF_HTTP_PIECES_H

#include "http/state.h"

kf_handler kf_get_pieces;
kf_handler kf_get_piece;

#endif
