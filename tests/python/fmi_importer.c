// Drives an unpacked FMU through FMI Library. It reads "valve" and "fan" for
// each step, and writes "x" and "y", all as doubles. Each step is taken twice,
// from a saved state.

#include <fmilib.h>
#include <stdio.h>
#include <stdlib.h>

static void Check(int succeeded) {
  if (!succeeded) abort();
}

int main(int argc, char** argv) {
  Check(argc == 2);
  fmi_import_context_t* context =
      fmi_import_allocate_context(jm_get_default_callbacks());
  fmi2_import_t* unit = fmi2_import_parse_xml(context, argv[1], NULL);
  Check(unit != NULL);
  Check(fmi2_import_create_dllfmu(unit, fmi2_fmu_kind_cs, NULL) ==
        jm_status_success);
  Check(fmi2_import_instantiate(unit, "test", fmi2_cosimulation, NULL, 0) ==
        jm_status_success);
  const char* names[] = {"valve", "fan", "x", "y"};
  fmi2_value_reference_t references[4];
  for (int i = 0; i < 4; ++i)
    references[i] = fmi2_import_get_variable_vr(
        fmi2_import_get_variable_by_name(unit, names[i]));
  const double step = fmi2_import_get_default_experiment_step(unit);
  Check(!fmi2_import_setup_experiment(unit, 0, 0, 0, 0, 0));
  Check(!fmi2_import_enter_initialization_mode(unit));
  Check(!fmi2_import_exit_initialization_mode(unit));
  fmi2_FMU_state_t saved = NULL;
  double values[2];
  for (double time = 0; fread(values, sizeof values, 1, stdin) == 1;
       time += step) {
    Check(!fmi2_import_set_real(unit, references, 2, values));
    Check(!fmi2_import_get_fmu_state(unit, &saved));
    Check(!fmi2_import_do_step(unit, time, step, 0));
    Check(!fmi2_import_set_fmu_state(unit, saved));
    Check(!fmi2_import_do_step(unit, time, step, 1));
    Check(!fmi2_import_get_real(unit, references + 2, 2, values));
    fwrite(values, sizeof values, 1, stdout);
  }
  Check(!fmi2_import_free_fmu_state(unit, &saved));
  Check(!fmi2_import_terminate(unit));
  fmi2_import_free_instance(unit);
  fmi2_import_destroy_dllfmu(unit);
  fmi2_import_free(unit);
  fmi_import_free_context(context);
  return 0;
}
