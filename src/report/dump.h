/* A diagnosis, for people and for programs. */
#pragma once

#include "diagnose/diagnosis.h"

#include <stdio.h>

void dump_print_text(const Diagnosis *diagnosis, bool colour, FILE *out);
void dump_print_json(const Diagnosis *diagnosis, FILE *out);
