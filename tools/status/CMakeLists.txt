trimtab_library(tools_status host_daemon planner planner_formats Threads::Threads)

# The page is one document inside the program.
trimtab_embed(tools_status status_page_markup page.html)
trimtab_embed(tools_status status_page_style "${PROJECT_SOURCE_DIR}/tools/common.css" page.css)
trimtab_embed(tools_status status_page_script
  format.js dom.js api.js sections.js plots.js spending.js steering.js workers.js page.js)
