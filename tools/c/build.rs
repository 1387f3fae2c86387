//! Gives the shared library the name under which it is installed.

fn main() {
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux") => println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libedgecap.so.0"),
        Ok("android") => println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libedgecap.so"),
        Ok("macos") => {
            println!("cargo::rustc-cdylib-link-arg=-Wl,-install_name,@rpath/libedgecap.dylib")
        }
        _ => {}
    }
}
