//! The subcommands that add users and issue logins. They work beside a running server.

use anyhow::Result;
use atlas_engine::{Accounts, Location, Qr};
use atlas_protocol::Pairing;

use crate::{
    address::Address,
    cli::{AccountCommand, Options, TokenCommand, UserCommand},
    print,
    signals::Interrupts,
};

pub async fn run(command: AccountCommand, options: Options) -> Result<()> {
    let location = options.location()?;
    let accounts = Accounts::open(&location).await?;
    let done = Interrupts::catch()?.or(act(command, &options, &location, &accounts)).await;
    done.and(accounts.close().await.map_err(Into::into))
}

async fn act(
    command: AccountCommand,
    options: &Options,
    location: &Location,
    accounts: &Accounts,
) -> Result<()> {
    let address = || match &options.public_url {
        Some(address) => Ok(address.clone()),
        None => Address::remembered(&location.data_dir)?
            .map_or_else(|| Address::of_listener(options.listen), Ok),
    };
    match command {
        AccountCommand::User(UserCommand::Add { name }) => {
            let name = accounts.add_user(&name).await?.name;
            print(&format!(
                "Added {name}. For a login link, run: atlas login-link --user {name:?}\n\
                 Every user's agents run under the server's OS account, and permission requests \
                 are not a sandbox. The users of one host must trust each other."
            ))
        }
        AccountCommand::Token(TokenCommand::Create { name, whose }) => {
            let user = accounts.user_named(&whose.user).await?;
            print(&accounts.issue_token(user.id, &name).await?)
        }
        AccountCommand::LoginLink(whose) => {
            let user = accounts.user_named(&whose.user).await?;
            print(&address()?.login_link(&accounts.issue_link(user.id).await?))
        }
        AccountCommand::Pair(whose) => {
            let (user, site) = (accounts.user_named(&whose.user).await?, address()?.site());
            let pairing = site.pairing(accounts.pair(user.id, None).await?)?;
            print(&instructions(pairing, &site.address)?)
        }
    }
}

fn instructions(Pairing { code, link, remedy, .. }: Pairing, address: &str) -> Result<String> {
    let way = match remedy {
        Some(remedy) => format!(
            "Other devices cannot open {address}. On a network that you trust, restart Atlas like \
             this, with this computer's name or IP address for ADDRESS. Then pair again.\n\n    \
             {remedy}\n\nElsewhere, put it behind a proxy or tunnel that does TLS, and give that \
             address as --public-url.\n\nA browser on this computer can open"
        ),
        None => Qr::of(&link)?.text() + "\nScan this with the device's camera, or open",
    };
    Ok(format!(
        "{way} {link}\nOr type this code at {address}: {code}\n\
         Good for one device, for 10 minutes."
    ))
}
